"""Running frozen networks: devices, precision, and faster forms of their layers."""
