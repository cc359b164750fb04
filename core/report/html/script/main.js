addMenu();
addCopyButtons();
unfoldForPrint();
