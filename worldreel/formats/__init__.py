"""Other tools' geometry files, converted to this project's conventions as they are read.

`reading` opens any of them, `finding` locates a clip's, and `conventions` says what a file cannot.
"""
