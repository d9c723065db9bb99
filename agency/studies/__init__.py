"""The paper's worlds and their data. They use the library as any user would."""
