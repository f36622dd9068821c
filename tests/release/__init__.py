"""What the first release offered. Later work may add to it, but not remove, rename or change it.

These tests use only what a user can: the public names, the commands, configs and stored files.
If one fails, mend the product.
"""
