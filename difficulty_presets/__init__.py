"""What a level is: its schema, its loader and the asset packs it draws on."""
