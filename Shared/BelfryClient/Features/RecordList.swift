import Observation
internal import ParseCore

/// The rows of a screen. It shows a label's pins at once, fills the label from the server page by page, and follows
/// local changes and changes of user.
@MainActor @Observable
public final class RecordList<Fields: Model> {
    /// What a screen shows beside the records.
    public enum State: Hashable, Sendable {
        /// A page is on its way, or the pins have not been read yet.
        case loading
        /// There are records.
        case loaded
        /// There are none.
        case empty
        /// The last load failed. The earlier records are still there.
        case failed(BelfryError)
    }

    /// The records to show, with the waiting writes applied.
    public private(set) var records: [Record<Fields>] = []
    /// Whether ``loadMore()`` may find more.
    public private(set) var hasMore = false
    private var hasRead = false
    private var loadsUnderWay = 0
    private var loadError: BelfryError?
    private var readError: BelfryError?

    private let query: Query<Fields>
    private let label: String
    private let pageSize: Int
    private let client: Belfry
    @ObservationIgnored private var nextSkip = 0
    /// The ids of the records that the pages so far have brought.
    @ObservationIgnored private var paged: Set<String> = []
    @ObservationIgnored private var owner: String?
    @ObservationIgnored private var lastLoad: Task<Void, Never>?
    @ObservationIgnored private var following: Task<Void, Never>?
    @ObservationIgnored private var readCount = 0
    @ObservationIgnored private var shownRead = 0

    /// Starts to read the label's pins. It does not ask the server until ``refresh()``.
    ///
    /// - Parameters:
    ///   - query: Its own limit and skip are not used.
    ///   - label: Each refresh replaces its pins, so give each list its own.
    ///   - pageSize: How many records a load asks for.
    ///   - client: The client whose store and server it reads.
    public init(_ query: Query<Fields>, label: String, pageSize: Int = 25, client: Belfry) {
        self.query = query
        self.label = label
        self.pageSize = max(pageSize, 1)
        self.client = client
        following = Task { [weak self, changes = client.changes] in
            for await _ in changes { await self?.readPins() }
        }
    }

    deinit { following?.cancel() }

    /// What a screen shows beside the records.
    public var state: State {
        if loadsUnderWay > 0 || !hasRead { return .loading }
        if let error = loadError ?? readError { return .failed(error) }
        return records.isEmpty ? .empty : .loaded
    }

    /// Replaces the records with the server's first page, in one step.
    public func refresh() async { await load(replacing: true) }

    /// Adds the server's next page, unless there is none or a load is under way.
    public func loadMore() async {
        if hasMore, loadsUnderWay == 0 { await load(replacing: false) }
    }

    /// Loads take turns, so that a slow page cannot land on a later refresh.
    private func load(replacing: Bool) async {
        loadsUnderWay += 1
        let load = Task { [lastLoad] in
            await lastLoad?.value
            await readPins()
            await loadPage(replacing: replacing)
            await readPins()
            loadsUnderWay -= 1
        }
        lastLoad = load
        await load.value
    }

    private func loadPage(replacing: Bool) async {
        do {
            // Records that were deleted here have moved the later ones up.
            var known = replacing ? [] : paged.intersection(records.map(\.id))
            var skip = replacing ? 0 : max(nextSkip - (paged.count - known.count), 0)
            var isRepeat: Bool
            repeat {
                let search = try query.skip(skip).limit(pageSize).search()
                let ids = try await client.ask(
                    search, as: try client.sessions.current(), keeping: .pins(label: label, replacing: replacing)
                ).map { $0.localID ?? $0.row.objectId }
                // Rows that others have added can push a whole page that is shown already down to here.
                isRepeat = known.isSuperset(of: ids)
                known.formUnion(ids)
                skip += ids.count
                paged = known
                nextSkip = skip
                hasMore = ids.count == pageSize
            } while isRepeat && hasMore
            loadError = nil
        } catch {
            loadError = BelfryError(error, otherwise: .unavailable)
        }
    }

    private func readPins() async {
        readCount += 1
        let read = readCount
        do {
            let current = try client.sessions.current().owner
            if current != owner {
                owner = current
                records = []
                hasMore = false
            }
            let search = try query.search()
            let found: [Record<Fields>] = try await client.store.read(as: current) { [label] tables in
                try tables.listed(search, label: label).map(Record.init)
            }
            guard read > shownRead, current == owner else { return }
            shownRead = read
            records = found
            readError = nil
        } catch {
            readError = BelfryError(error, otherwise: .storage)
        }
        hasRead = true
    }
}

extension Tables {
    /// Notes when the server gave a list's first page. The list adds what this device has written since.
    func setListRevision(_ revision: Int64, label: String) throws {
        try setState("list:\(owner):\(label)", to: JSON(revision))
    }

    /// The server has chosen these rows, perhaps by data that the device lacks, so they are not tested again.
    fileprivate func listed(_ search: Search, label: String) throws -> [Snapshot] {
        let ids = try roots(of: label).filter { $0.ref.className == search.className }.map(\.ref.id)
        let revision = Int64(try state("list:\(owner):\(label)")?.int ?? 0)
        let reader = try LocalReader(self)
        return try reader.snapshots(of: try reader.overlay(on: ids, of: search, since: revision), for: search)
    }
}
