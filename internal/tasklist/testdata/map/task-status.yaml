# Progress
tasks:
  T2:
    name: Lend a book
    status: Complete
  T10:
    name: 返却する
    status: Not Started  # next
  T1: {name: "Envoyé", status: 'Skipped'}
