"""Super Mario Bros. on the emulator."""
