"""The twin of ArduCopter's controllers. It works in stillair's frames and in SI units."""
