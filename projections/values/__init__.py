"""Times, durations, JSON text and limits. Nothing here touches the outside."""
