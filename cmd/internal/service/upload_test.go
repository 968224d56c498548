package service

import (
	"encoding/json"
	"net/http"
	"testing"

	"sluice/cmd/internal/users"
)

func TestASenderPreviewsAndRemembersThroughAFollower(t *testing.T) {
	s := newSite(t)
	gd, sh := s.addUser("lin", users.Sender, "gd"), s.addUser("wu", users.Sender, "sh")
	s.found("audit")
	b := s.join("b", "load")
	var kept struct{ Upload string }
	content := "联系方式,name\n" + phone(50) + ",a\n"
	check(json.Unmarshal(b.want(http.StatusOK, "", "POST /v1/uploads?name=a.csv", content, gd...), &kept))
	b.want(http.StatusOK, `"columns":["联系方式","name"]`, "POST /v1/preview?upload="+kept.Upload, "", gd...)
	b.want(http.StatusNotFound, "no_such_upload", "POST /v1/preview?upload="+kept.Upload, "", sh...)
	b.want(http.StatusUnprocessableEntity, `"code":"no_phone_column"`, "POST /v1/batches?batch=a&upload="+kept.Upload, "", gd...)

	const mapping = `{"sender": "gd", "rename": {"联系方式": "phone"}}`
	b.want(http.StatusForbidden, "other_sender", "POST /v1/mappings?sender=gd", mapping, sh...)
	b.want(http.StatusOK, `"sender":"sh"`, "POST /v1/mappings", mapping, sh...)
	b.want(http.StatusOK, `"mappings":[]`, "GET /v1/mappings", "", gd...)
	b.want(http.StatusOK, `"sender":"gd"`, "POST /v1/mappings", mapping, gd...)
	b.want(http.StatusOK, `"ok":1`, "POST /v1/batches?batch=a&upload="+kept.Upload, "", gd...)
	b.want(http.StatusNotFound, "no_such_upload", "POST /v1/preview?upload="+kept.Upload, "", gd...)

	b.want(http.StatusNotFound, "no_such_batch", "POST /v1/batches/gd.a/replace?name=a.csv", content, sh...)
	b.want(http.StatusOK, `"difference":{"leave":1,"stay":0,"join":2}`, "POST /v1/batches/gd.a/replace?name=a.csv&dry_run=true", list(60, 62), gd...)
}
