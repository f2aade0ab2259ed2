extension ImportMark {
    /// An import has brought the class's schema.
    package static let hasSchema = ImportMark("has schema")
    /// An import has made the class for its rows, and has closed it to clients.
    package static let awaitsSchema = ImportMark("awaits schema")
    /// The operator has set the class's permissions, so no import changes them.
    package static let hasChosenPermissions = ImportMark("chosen permissions")
    /// The class has been dropped since an import wrote to it.
    package static let dropped = ImportMark("dropped")
}

/// What the operator does to a class, which a later import must not undo.
extension ImportMarkStore {
    package func noteChosenPermissions() throws {
        try set(.hasChosenPermissions)
        try remove(.awaitsSchema)
    }

    package func noteDrop() throws {
        try remove(.hasChosenPermissions)
        try remove(.awaitsSchema)
        if try has(.hasBeenImported) || has(.hasSchema) { try set(.dropped) }
    }
}
