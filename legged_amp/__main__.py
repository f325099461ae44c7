import sys

from legged_amp.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
