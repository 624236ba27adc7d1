"""What people and CI servers read: HTML pages and JUnit XML."""
