"""The pretrained networks behind the metrics."""
