"""Text that the library fills in."""
