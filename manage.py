#!/usr/bin/env python
from decimal_web.cli import main

if __name__ == "__main__":
    main()
