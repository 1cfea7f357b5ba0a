"""From a job to the files of a network. Importing these imports torch."""
