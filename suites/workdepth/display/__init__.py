"""What the terminal shows. Markup is off throughout, so that a name is only ever text."""
