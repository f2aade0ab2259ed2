import ParseCore

/// The options of one import.
struct ImportOptions: Sendable {
    let limits: Limits
    /// The time of rows that have none.
    let now: Timestamp
    var isDryRun = false
    var restoresDeleted = false
    /// Nil if rejected rows are not written out.
    var rejectsFolder: String?
    var takesOnlyInstallations = false
    /// The user vouches that rows with an object id and both timestamps lack nothing.
    var takesRowsAsWhole = false
    var takesAppData = false
    /// The class that the user has named. A row that names another is rejected.
    var className: String?
    /// Whether schemas are refused.
    var takesOnlyRows = false
    /// How many passwords are hashed at once.
    var hashingThreads = 1
}
