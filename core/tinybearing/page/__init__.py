"""One page, served live by the monitor and saved as a report by a diagnosis."""
