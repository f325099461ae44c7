"""What learners share, the protocol that they follow, and a folder for each. They know nothing of files."""
