"""`worldreel run`: from a suite file to its tables."""
