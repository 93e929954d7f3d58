"""Takes every type that Cloud Control can provision through its whole life, with the real binary."""
