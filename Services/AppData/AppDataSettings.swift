import ParseAPI
import Runtime

/// The data service's own settings. Reading them at the start lets a wrong one stop it before anything is written.
package struct AppDataSettings: Sendable {
    let accounts: AccountSettings
    let files: FileSettings
    let receipts: ReceiptSettings?
    let liveQuery: LiveQuerySettings

    /// - Parameter inbox: Takes the mail in place of a mail server.
    package init(_ settings: Settings, inbox: MailInbox? = nil) throws {
        guard settings.appData != nil else {
            throw UsageError("Set appData to true, here and for every other process of the deployment.")
        }
        accounts = try AccountSettings(settings, inbox: inbox)
        files = try FileSettings(settings)
        receipts = try settings.sources["receipts"].map(ReceiptSettings.init)
        liveQuery = try LiveQuerySettings(settings.sources["liveQuery"])
    }
}
