// What each outcome's reason means, and what to do about it. docs/troubleshooting.md has the same in short.

import { counted } from "../../core/format.js";
import { h } from "../../core/view.js";
import { badge } from "../../ui/layout.js";

/** @import { Tone } from "../../ui/layout.js" */

/** @type {[reasons: string, meaning: string, advice: string][]} */
const explanations = [
  ["DoesNotMatch", "The device is outside the push's audience.", "Compare its fields with the clause that it fails."],
  [
    "NoDeviceToken",
    "The app has saved no token, or it was removed as dead.",
    "Have the app register for notifications and save its installation.",
  ],
  ["UnknownDeviceType", "Its deviceType and pushType name no gateway.", "Have the app save ios, android, web or expo."],
  ["RegisteredLater", "It registered after the audience was taken.", "It will get later pushes."],
  [
    "DuplicateToken",
    "A newer installation in the audience has the same token, and gets the push in its place.",
    "Nothing to do.",
  ],
  ["ChangedLater", "It matches now, but did not when the audience was taken.", "It will get later pushes."],
  ["NotReachedByEarlierPush", "The push follows up one that did not reach it.", "Look at that earlier push."],
  [
    "Holdout",
    "It was drawn at random for the holdout, which gets nothing, to show what happens without the push.",
    "Nothing to do. A push draws its holdout anew, and an automation keeps the same devices out.",
  ],
  ["HeldForLaunch", "It was held back from the A/B test.", "It gets the variant that you launch."],
  ["LaunchCancelled", "It was held for a launch that was cancelled.", "Send a new push to reach it."],
  ["NotInLaunchGroup", "It took part in the A/B test, or was outside its audience.", "Look at the test itself."],
  ["Scheduled", "Its time has not come.", "Nothing to do."],
  ["Paused", "The push is paused, or its automation was when the push came due.", "Resume it, if it still is."],
  [
    "QuietHours",
    "It is quiet hours on the device's clock, so the push waits until they end.",
    "Nothing to do. Next time, mark a push that cannot wait as exempt.",
  ],
  [
    "Capped",
    "The device had already had as many pushes as a cap allows.",
    "Raise the cap in the sending policy, or mark a push that must arrive as exempt.",
  ],
  [
    "MissingTemplateValue",
    "The message uses a field that the device has no value for.",
    'Give the field a default, as in {{ firstName | default: "there" }}.',
  ],
  [
    "GatewayUnreachable ServiceUnavailable UNAVAILABLE ConnectionLost",
    "The gateway is down or out of reach.",
    "Belfry keeps trying. If it lasts, check the server's network with belfry doctor --connect.",
  ],
  [
    "PushServiceUnavailable",
    "This browser's push service is down or out of reach.",
    "Belfry keeps trying, and other browsers' services are not held up. If it lasts, check the server's network.",
  ],
  ["PushServiceBusy", "This browser's push service is answering slowly, so the push waits its turn.", "Nothing to do."],
  [
    "QUOTA_EXCEEDED TooManyRequests",
    "This device, or the whole app, has been sent more than its gateway allows.",
    "Belfry keeps trying. If it affects many devices, give the push a slower pace, or lower push.android.ratePerMinute.",
  ],
  [
    "TOO_MANY_REQUESTS MessageRateExceeded",
    "This device, or the whole project, has been sent more than Expo allows.",
    "If it affects many devices, lower push.expo.ratePerSecond.",
  ],
  [
    "SilentPush",
    "The push is silent, and a browser must show every push that it gets.",
    "Nothing to do. To reach browsers, give the push a text.",
  ],
  [
    "VapidRefused",
    "The browser's push service refused Belfry's signature.",
    "Check the keys and the subject in push.web.vapidDetails, and the server's clock.",
  ],
  [
    "VapidKeyMismatch",
    "The browser subscribed with another key than the one in push.web.",
    "If many fail so, put the earlier keys back. Otherwise the site's next call of refresh subscribes it again.",
  ],
  [
    "BadSubscription",
    "Its token is not a Web Push subscription, or has keys that cannot be used.",
    "Have the site save the whole subscription as JSON text, as Belfry's script does.",
  ],
  [
    "UnlistedHost",
    "Its subscription names a push service that Belfry is not allowed to contact.",
    "Anyone can save such an address. If you trust the service, list it in push.web.hosts, with the usual ones.",
  ],
  [
    "Redirected",
    "The browser's push service sent Belfry to another address, which it never follows.",
    "If many fail so, look for a proxy between the server and that service.",
  ],
  [
    "BadExpoToken",
    "Its token is not one of Expo's.",
    "Have the app save the token from getExpoPushTokenAsync, which looks like ExponentPushToken[…].",
  ],
  ["UNAUTHORIZED", "Expo refused Belfry's access token.", "Correct push.expo.accessToken, and resume the push."],
  [
    "InvalidCredentials MismatchSenderId",
    "Apple or Google refused the credentials that Expo holds for the app.",
    "Replace them in your Expo project, and send again.",
  ],
  [
    "VALIDATION_ERROR DeveloperError",
    "Expo cannot send this message, or the project is not set up for this device.",
    "Check the Expo payload in the preview, and the project's push credentials at Expo.",
  ],
  [
    "ExpoError ProviderError",
    "Expo took the push, but could not hand it to Apple or Google.",
    "Check Expo's status page, and send again if it matters.",
  ],
  [
    "BadPriority BadCollapseId BadExpirationDate BadHeader",
    "A key of the push breaks one of Apple's rules.",
    "The preview names the key. Correct it, and send again to the Apple devices.",
  ],
  [
    "CredentialsRefused TLSFailure InvalidProviderToken ExpiredProviderToken BadCertificate " +
    "BadEnvironmentKeyInToken BadEnvironmentKeyIdInToken " +
    "BadCertificateEnvironment Forbidden UNAUTHENTICATED PERMISSION_DENIED THIRD_PARTY_AUTH_ERROR",
    "The gateway refused Belfry's credentials.",
    "Replace the key or certificate, and resume the push.",
  ],
  ["Cancelled", "The push was cancelled before its turn.", "Send a new push to reach it."],
  ["Superseded", "A newer push with the same supersede key replaced this one.", "Nothing to do."],
  ["NoLongerMatches Deleted", "It left the audience before its turn.", "Nothing to do."],
  [
    "LocalTimePassed",
    "The local time had already passed in its zone, and the push was set to skip such devices.",
    "An automation's next run reaches it. Schedule a single push earlier, or let such devices wait for the next day.",
  ],
  [
    "PatternLimit",
    "It changed before its turn, and testing it against the audience's pattern again took too many steps.",
    "Simplify the pattern, or raise limits.regexSteps.",
  ],
  [
    "Unregistered ExpiredToken UNREGISTERED DeviceNotRegistered",
    "The app was uninstalled. In a browser, the subscription has ended.",
    "Nothing to do: Belfry has removed the token, and a reinstall or a new subscription brings another.",
  ],
  [
    "BadDeviceToken",
    "The token is malformed, or from the other APNs environment.",
    "If many fail so, check production in push.ios. A build from Xcode has sandbox tokens.",
  ],
  [
    "DeviceTokenNotForTopic SENDER_ID_MISMATCH",
    "The token belongs to another app or project.",
    "Check topic in push.ios, or the service account in push.android.",
  ],
  [
    "INVALID_ARGUMENT",
    "FCM does not know the token, or cannot read the message.",
    "If all Android devices fail so, check the push's notification or rawPayload.",
  ],
  [
    "NoCredentials",
    "No credential fits its type or app.",
    "Add push.ios, push.android, push.web or push.expo to the settings, whichever the device needs.",
  ],
  [
    "MissingTopic BadTopic TopicDisallowed InvalidPushType",
    "APNs did not accept the app's bundle id for this push.",
    "Set topic in push.ios, or correct the device's appIdentifier.",
  ],
  ["Expired", "The push expired before its turn.", "Next time, allow a longer expiry or a higher rate."],
  ["PayloadEmpty", "The push holds nothing for this gateway.", "Give it a message or custom data."],
  [
    "PayloadTooLarge MessageTooBig",
    "The push is over the gateway's 4,096 bytes, or 3,993 for a browser.",
    "Shorten the message or the custom data. In a template, the device's own values count too.",
  ],
  [
    "InternalServerError INTERNAL NoAnswer",
    "The gateway failed on every try.",
    "Check the gateway's status page, and raise push.maxAttempts if it happens often.",
  ],
  ["Waiting", "It has sent the event, and the automation's wait is not over.", "Nothing to do."],
  [
    "NotTriggered",
    "It has sent no fitting event while the automation was active.",
    "Check the event's name and dimensions, and that the app sends its installation id with events.",
  ],
  ["CancelEvent", "It sent an event that calls the push off.", "Nothing to do."],
  [
    "Cooldown",
    "The automation had sent to the device too recently.",
    "To send more often, shorten the least time between two pushes.",
  ],
  ["AlreadySent", "The automation sends to a device only once, and had done so.", "Nothing to do."],
  [
    "NotRegistered",
    "The event named no installation that Belfry knows.",
    "Have the app save its installation before it sends events.",
  ],
  [
    "TooLate",
    "The push would have been over an hour late, as after an import, an outage or a phone that was offline.",
    "Nothing to do.",
  ],
  [
    "TooManyKeys",
    "The device had too many separate waits or recent pushes in this automation.",
    "Separate them by a dimension that has fewer values.",
  ],
  ["TriggerChanged", "The automation was given another event during the wait.", "Nothing to do."],
  [
    "PushRefused RunRefused",
    "The automation's push could no longer be made, as when its saved audience is gone.",
    "Edit the automation to mend its push.",
  ],
  ["RunMissed", "Belfry was not running until over an hour after the run was due.", "Later runs go as planned."],
  ["NoRunYet", "The schedule's first time has not come for this device.", "Nothing to do."],
  ["Replaced", "The automation was edited while this run was under way.", "The edited run takes its place."],
  ["OutcomeRemoved", "Its last push is older than pushRetentionDays, so the outcome is gone.", "Nothing to do."],
];

/** @type {Record<string, [Tone, string]>} */
const outcomes = {
  sent: ["good", "Sent"],
  failed: ["bad", "Failed"],
  pending: ["info", "Pending"],
  cancelled: ["neutral", "Cancelled"],
  notTargeted: ["warn", "Not targeted"],
};

/** @param {string} reason */
export function explain(reason) {
  const [, meaning, advice] = explanations.find(([reasons]) => reasons.split(" ").includes(reason)) ??
    [
      reason,
      "This is the gateway's own word.",
      "Look it up in the documentation of APNs, FCM, Expo or the browser's push service.",
    ];
  return { meaning, advice };
}

/**
 * Each reason with its meaning and advice, the most frequent first.
 * @param {Record<string, number>} counts
 * @param {Tone} tone
 * @param {(reason: string) => string} [nounOf] What a reason's number counts.
 */
export function reasonList(counts, tone, nounOf = () => "device") {
  const items = Object.entries(counts).sort(([, a], [, b]) => b - a).map(([reason, count]) => {
    const { meaning, advice } = explain(reason);
    const head = h("div.row", {}, badge(tone, reason), h("b.end", {}, counted(count, nounOf(reason))));
    return h("li", { key: reason }, head, h("p", {}, meaning), h("p.hint", {}, advice));
  });
  return h("ul.reasons", {}, items);
}

/** @param {{outcome: string, opened?: boolean}} outcome */
export function outcomeBadge({ outcome, opened }) {
  return opened ? badge("good", "Opened") : badge(...outcomes[outcome]);
}
