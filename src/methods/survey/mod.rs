//! Customer surveys: NPS, distances between clients, HAMIS and action rules.
