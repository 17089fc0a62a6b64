"""JSON records, and the annotation tools that write them: a file for each tool."""
