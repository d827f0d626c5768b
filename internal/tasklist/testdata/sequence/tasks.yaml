name: Shelf
tasks:
  - title: Lend a book
    completed: True
  - title: Return a book
    completed: False
    description: |
      Close the loan.
      Free the copy.
  - title: Renew a book
    may_edit: [tests/**, go.mod]
