"""Run `python train.py --help` for the settings."""

from sfrl.cli.train import main

if __name__ == "__main__":
    main()
