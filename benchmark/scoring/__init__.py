"""From folders of clips to stored results."""
