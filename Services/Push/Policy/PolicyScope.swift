import ParseCore
import Storage

/// Which of a push's devices the caps and quiet hours apply to: those that would show it.
struct PolicyScope {
    private var arms: [(arm: Arm?, pushTypes: [DeviceType])] = []

    /// Binds no device.
    init() {}

    init(of request: PushRequest) {
        guard !request.isExempt, !request.isUrgent else { return }
        for arm in request.arms {
            let message = request.variant(arm).message
            let showsSomething = message.showsSomething
            let pushTypes = DeviceType.allCases.filter { pushType in
                switch pushType {
                case .web: message.isForBrowsers
                case .expo: showsSomething || message.hasBody
                default: showsSomething
                }
            }
            if !pushTypes.isEmpty { arms.append((arm, pushTypes)) }
        }
    }

    var isEmpty: Bool { arms.isEmpty }

    /// - Parameter pushType: Nil stands for any, as for a device that is gone.
    func binds(_ arm: Arm?, pushType: DeviceType?) -> Bool {
        guard let bound = arms.first(where: { $0.arm == arm }) else { return false }
        return pushType.map { bound.pushTypes.contains($0) } ?? true
    }
}
