"""The built-in algorithms. They are found through entry points, as any other plugin is."""
