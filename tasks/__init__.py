"""The environments: registry, suites, visual shifts and renderers."""
