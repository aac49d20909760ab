"""A household circuit, its appliances, its arcs and its current sensor."""
