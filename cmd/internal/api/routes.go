package api

import (
	"strings"

	"sluice/stream"
)

// A route is one endpoint. Its answer function returns a value to send as JSON, or nil if it has written the response itself.
type route struct {
	access     access
	parameters string // the allowed query parameters, separated by spaces
	answer     func(call) (any, error)
}

// isLocal reports whether each node of a cluster answers a route itself. The leader answers the others.
func isLocal(pattern string) bool {
	_, path, _ := strings.Cut(pattern, " ")
	return !strings.HasPrefix(path, "/v1/") || path == "/v1/ping" || strings.HasPrefix(path, "/v1/session") || strings.HasPrefix(path, "/v1/cluster")
}

// routes are described in openapi.yaml, where each role is a security scheme. The console asks for them by pattern.
func routes() map[string]route {
	return map[string]route{
		"GET /healthz":      {anyone, "", func(call) (any, error) { return health{true}, nil }},
		"GET /readyz":       {anyone, "", needsService(ready)},
		"GET /openapi.yaml": {anyone, "", describeAPI},
		"GET /metrics":      {readers, "", needsService(metrics)},
		"GET /v1/ping":      {signedIn, "", ping},
		"GET /v1/status":    {readers, "", needsService(func(c call) (any, error) { return c.service.Status(), nil })},

		"POST /v1/session":        {anyone, "", needsGate(signIn)},
		"DELETE /v1/session":      {signedIn, "", needsGate(signOut)},
		"POST /v1/session/ticket": {signedIn, "", needsGate(issueTicket)},

		"GET /v1/cluster":            {readers, "", needsNode(func(c call) (any, error) { return c.node.Status(), nil })},
		"POST /v1/cluster/step-down": {operators, "", needsNode(func(c call) (any, error) { return c.node.StepDown(c.Context()) })},
		"POST /v1/cluster/forget":    {operators, "", needsNode(withBody(forgetNode))},
		"POST " + stream.PeerPath:    {operators, "", needsNode(answerPeer)},

		"POST /v1/batches":              {senders, submitParameters, needsService(submit)},
		"GET /v1/batches":               {readers | senders, "last offset counts find status profile sender from to", listBatches},
		"GET /v1/batches/{id}":          {readers | senders, "", func(c call) (any, error) { return c.engine.Receipt(c.PathValue("id")) }},
		"GET /v1/batches/{id}/wait":     {readers | senders, "for", await},
		"GET /v1/batches/{id}/rows":     {senders, "name rows language " + writingParameters, exportRows},
		"GET /v1/batches/{id}/page":     {readers | senders, "rows after limit", page},
		"GET /v1/batches/{id}/rules":    {operators, "", func(c call) (any, error) { return c.engine.Rules(c.PathValue("id")) }},
		"POST /v1/batches/{id}/replace": {senders, replaceParameters, needsService(submit)},
		"POST /v1/batches/{id}/approve": {operators, "date contacts", approve},
		"POST /v1/batches/{id}/undo":    {operators, "contacts", func(c call) (any, error) { return c.engine.Undo(c.PathValue("id"), c.query.Get("contacts")) }},
		"POST /v1/batches/{id}/deliver": {operators, "again", deliver},
		"POST /v1/batches/{id}/top-up":  {operators, "batch date dry_run", topUp},

		"POST /v1/uploads":         {senders, "name", needsService(upload)},
		"POST /v1/preview":         {senders, previewParameters, preview},
		"GET /v1/mappings":         {senders, "sender", listMappings},
		"POST /v1/mappings":        {senders, "profile sender", rememberMapping},
		"POST /v1/mappings/forget": {senders, "profile sender", forgetMapping},

		"GET /v1/quota":    {readers, "profile date", quota},
		"GET /v1/expected": {readers, "profile date", expected},

		"GET /v1/sinks": {readers, "", func(c call) (any, error) {
			all, err := c.engine.Sinks()
			return sinkList{all}, err
		}},
		"GET /v1/pending":       {readers | care, "wait", listPending},
		"GET /v1/sinks/history": {readers, "sink", func(c call) (any, error) { return sampleList{c.engine.SinkHistory(c.query.Get("sink"))}, nil }},
		"POST /v1/sinks/pause":  {operators, "", withBody(pauseSink)},
		"POST /v1/sinks/resume": {operators, "", withBody(resumeSink)},
		"POST /v1/sinks/rate":   {operators, "", withBody(setRate)},
		"POST /v1/sinks/ddl":    {operators, "", withBody(targetDDL)},
		"POST /v1/sinks/check":  {operators, "", withBody(checkTargets)},

		"POST /v1/apply": {operators, applyParameters, apply},

		"GET /v1/dnd":             {operators, "name " + writingParameters, exportDND},
		"POST /v1/dnd/add":        {care, readingParameters, withBody(addDND)},
		"POST /v1/dnd/remove":     {operators, readingParameters, withBody(removeDND)},
		"POST /v1/dnd/shorten":    {operators, readingParameters, withBody(shortenDND)},
		"POST /v1/dnd/import":     {operators, importParameters + readingParameters, withList(importDND)},
		"POST /v1/dnd/undo":       {operators, "", withBody(undoDND)},
		"POST /v1/history/import": {operators, "name expect_rows profile sender batch date date_column replace contacts dry_run " + readingParameters, withList(importHistory)},
		"POST /v1/results/import": {operators, "name expect_rows batch profile outcome_column date date_column dry_run no_withdraw " + readingParameters, withList(importResults)},
		"GET /v1/explain":         {care, "number person profile quick " + readingParameters, explain},
		"POST /v1/erase":          {operators, readingParameters, withBody(erase)},

		"GET /v1/report/table": {readers, "limit language " + reportParameters, reportTable},

		"GET /v1/report":   {readers, reportParameters, report},
		"GET /v1/log":      {readers, logParameters, listChanges},
		"GET /v1/backup":   {operators, "", func(c call) (any, error) { return nil, c.engine.Backup(c.download) }},
		"POST /v1/verify":  {operators, "no_targets", verify},
		"POST /v1/recover": {operators, "accept_loss", func(c call) (any, error) { return c.engine.RecoverLoss(c.Context(), c.isOn("accept_loss")) }},
		"POST /v1/purge":   {operators, "dry_run", purge},
	}
}
