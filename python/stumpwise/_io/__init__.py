"""Model files, pickles, conversion from scikit-learn, and exports."""
