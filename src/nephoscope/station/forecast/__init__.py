"""Motion and forecasts for a station, whose frames may come in any order."""
