"""The HTML pages, each of which is one file that needs no server and no network.

The folders `naming` and `labelling` hold the markup, style and scripts of one page each, and `shared` what both use.
The scripts go into the page as they are, one after another, and see each other's names.
"""
