CREATE TABLE books (title TEXT, author TEXT);
