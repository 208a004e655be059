"""The time-slot problem of Hennes and Izzo (2015): when to leave and reach each planet."""
