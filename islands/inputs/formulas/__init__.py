"""From a table, a known formula or a fitness to the data of a search for a formula."""
