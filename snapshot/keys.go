package snapshot

// The keys under which a snapshot's summary records its run. Any engine can query them.
const (
	KeyRunID         = "onceberg.run-id"
	KeyDigest        = "onceberg.digest"
	KeyMode          = "onceberg.mode"
	KeyStart         = "onceberg.start" // A date, or an RFC 3339 time in UTC.
	KeyEnd           = "onceberg.end"   // Excluded.
	KeyScope         = "onceberg.scope" // A JSON object.
	KeySourceVersion = "onceberg.source-version"
	KeyCalcVersion   = "onceberg.calc-version"
	KeyAttempt       = "onceberg.attempt"
	KeyBackfillID    = "onceberg.backfill-id"
	KeyRows          = "onceberg.rows"
	KeyReplacedRows  = "onceberg.replaced-rows"
	KeyMetaPrefix    = "onceberg.meta."
	KeyBefore        = "onceberg.before"      // The first day that a delete by age keeps.
	KeySelectedBy    = "onceberg.selected-by" // A JSON array of the columns by which a delete chose its rows.
)

// The keys that say what a snapshot did.
const (
	// KeyAction is write, stage, rollback, revert, compact, repair, alter or mark (a snapshot that changes no rows).
	KeyAction = "onceberg.action"
	// KeyParent is the parent's snapshot ID, or "none". It outlives parent-snapshot-id, which expiry may erase.
	KeyParent = "onceberg.parent"
	// KeyUndone is a JSON array of the run IDs that a rollback or revert undid.
	KeyUndone = "onceberg.undone"
	// KeyActor and KeyReason say who asked for a rollback or revert, and why.
	KeyActor  = "onceberg.actor"
	KeyReason = "onceberg.reason"
)
