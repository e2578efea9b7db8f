"""The methods of `Tracker`, one module an area. Each imports its rules only when it is called."""
