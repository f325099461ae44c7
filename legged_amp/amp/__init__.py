"""The adversarial motion prior. Needs torch alone."""
