"""Run `python evaluate.py --help` for the settings."""

from sfrl.cli.evaluate import main

if __name__ == "__main__":
    main()
