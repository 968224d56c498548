package stream_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"

	"sluice/rules"
	"sluice/stream"
	"sluice/stream/internal/blob"
)

// writeTree takes pairs of a name and a content.
func (r *rig) writeTree(folder string, files ...string) string {
	for i := 0; i < len(files); i += 2 {
		check(os.MkdirAll(filepath.Dir(r.path(folder+"/"+files[i])), 0o777))
		r.write(folder+"/"+files[i], files[i+1])
	}
	return r.path(folder)
}

// asJSON returns the rows of a dry run without the audit's columns, or else the refusal.
func (r *rig) asJSON(path string) string {
	options := as("plain", "")
	options.DryRun, options.Out = true, r.path("out.jsonl")
	if _, err := r.run(path, options); err != nil {
		return err.Error()
	}
	var rows []string
	for line := range strings.Lines(string(must(os.ReadFile(options.Out)))) {
		own, _, _ := strings.Cut(line, `,"audit_phone"`)
		rows = append(rows, strings.NewReplacer(`"`, "", "{", "").Replace(own))
	}
	return strings.Join(rows, "\n")
}

type (
	phoneFirst struct {
		Phone string `parquet:"phone"`
		Name  string `parquet:"name,optional"`
	}
	nameFirst struct {
		Name  string `parquet:"name,optional"`
		Phone string `parquet:"phone"`
	}
)

// partFormats write one row, with its columns in either order.
var partFormats = map[string]func(phone, name string, swapped bool) string{
	"parquet": func(phone, name string, swapped bool) string {
		if swapped {
			return asParquet([]nameFirst{{name, phone}})
		}
		return asParquet([]phoneFirst{{phone, name}})
	},
	"csv": func(phone, name string, swapped bool) string {
		return map[bool]string{false: "phone,name\n" + phone + "," + name, true: "name,phone\n" + name + "," + phone}[swapped]
	},
	"jsonl": func(phone, name string, swapped bool) string {
		return fmt.Sprintf(map[bool]string{false: `{"phone": %[1]q, "name": %[2]q}`, true: `{"name": %[2]q, "phone": %[1]q}`}[swapped], phone, name)
	},
}

func TestPartitionKeysBecomeColumns(t *testing.T) {
	t.Parallel()
	for format, part := range partFormats {
		r := startRig(t)
		folder := r.writeTree("lists/dt=20260630/export", "_SUCCESS", "",
			"type1=a%2Fb%3A%zz/name=hidden/000000_0."+format, part("13800000001", "一", false),
			"type1=a%2Fb%3A%zz/name=hidden/.000000_0.crc", "x",
			"type1=nps/name=hidden/HIVE_UNION_SUBDIR_1/000000_0."+format, part("13800000002", "二", true),
			"type1=nps/name=hidden/HIVE_UNION_SUBDIR_2/000000_0."+format, "",
			"type1=nps/name=hidden/_temporary/0/part-0.csv", "junk",
			"type1=__HIVE_DEFAULT_PARTITION__/name=hidden/000000_0."+format, part("13800000003", "三", false))
		want := "phone:13800000003,name:三,dt:20260630,type1:null\nphone:13800000001,name:一,dt:20260630,type1:a/b:%zz\nphone:13800000002,name:二,dt:20260630,type1:nps"
		if got := r.asJSON(folder); got != want {
			t.Errorf("%s gave\n%s", format, got)
		}
		// A file that is named by itself has only its own columns.
		if got := r.asJSON(filepath.Join(folder, "type1=nps/name=hidden/HIVE_UNION_SUBDIR_1/000000_0."+format)); got != "name:二,phone:13800000002" {
			t.Errorf("one %s file gave %s", format, got)
		}
	}
}

func TestManySmallPartsKeepTheirRowsAndTheirOrder(t *testing.T) {
	t.Parallel()
	for format, part := range partFormats {
		r := startRig(t)
		files, want := []string{"_SUCCESS", ""}, []string{}
		for i := range 300 {
			phone := fmt.Sprintf("138%08d", i)
			files = append(files, fmt.Sprintf("k=%d/part-%05d.%s", i/100, i, format), part(phone, "n", i%7 == 3))
			want = append(want, fmt.Sprintf("phone:%s,name:n,k:%d", phone, i/100))
		}
		if got := r.asJSON(r.writeTree("many", files...)); got != strings.Join(want, "\n") {
			t.Errorf("%s gave %.300s", format, got)
		}
	}
}

func TestInt96IsAnInstantInManyPartsToo(t *testing.T) {
	t.Parallel()
	type row struct {
		Phone string           `parquet:"phone"`
		At    deprecated.Int96 `parquet:"at"`
	}
	const julian1970 = 2440588
	files, part := []string{"_SUCCESS", ""}, asParquet([]row{{"1", deprecated.Int96{0, 0, julian1970 + 1}}})
	for i := range 300 {
		files = append(files, fmt.Sprintf("%06d_0", i), part)
	}
	r := startRig(t)
	if got := r.asJSON(r.writeTree("many", files...)); strings.Count(got, "00:00:00Z") != 300 || !strings.Contains(got, "1970-01-02") {
		t.Errorf("got %.200s", got)
	}
}

func TestAFolderThatMayNotBeWholeIsRefused(t *testing.T) {
	t.Parallel()
	const one, two = "phone\n13800000001\n", "phone\n13800000002\n"
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(one)))
	r := startRig(t)
	for i, c := range []struct {
		want  string
		files []string
	}{
		{"k:2", []string{"k=1/_SUCCESS", "", "k=1/a.csv", one, "k=2/_SUCCESS", "", "k=2/a.csv", two}},
		{"no _SUCCESS for k=2/a.csv", []string{"k=1/_SUCCESS", "", "k=1/a.csv", one, "k=2/a.csv", two}},
		{`the folder "old"`, []string{"_SUCCESS", "", "a.csv", one, "old/a.csv", two}},
		{"has the partition keys", []string{"_SUCCESS", "", "a.csv", one, "k=2/a.csv", two}},
		{`b.csv: its columns are not those of the first part, as it also has "name"`, []string{"_SUCCESS", "", "a.csv", one, "b.csv", "name,phone\nx,13800000002\n"}},
		{"13800000002", []string{"_SUCCESS", "finished at 03:00, rows=2", "a.csv", one, "b.csv", two}},
		{"it has 2 rows, and its sender gave 3", []string{"_SUCCESS", "ROWS = 3\r\n", "a.csv", one, "b.csv", two}},
		{`it lacks "b.csv"`, []string{"_SUCCESS", `{"name": "s3a", "filenames": ["/lists/a.csv", "/lists/b.csv"]}`, "a.csv", one}},
		{"13800000002", []string{"_SUCCESS", "", "_MANIFEST", "rows=2\n" + sum + "  ./a.csv\r\nb.csv\n_SUCCESS\n\n", "a.csv", one, "b.csv", two}},
		{`it lacks "b.csv"`, []string{"_SUCCESS", "", "_MANIFEST", "a.csv\nb.csv\n", "a.csv", one}},
		{`does not list "b.csv"`, []string{"_SUCCESS", "", "_MANIFEST", "a.csv\n", "a.csv", one, "b.csv", two}},
		{`the SHA-256 of "a.csv"`, []string{"_SUCCESS", "", "_MANIFEST", sum + " *a.csv\n", "a.csv", two}},
		{"it has 1 rows, and its sender gave 2", []string{"_SUCCESS", "\xff\xfer\x00o\x00w\x00s\x00=\x002\x00", "a.csv", one}},
		{"the temporary file b.csv._COPYING_", []string{"_SUCCESS", "", "a.csv", one, "b.csv._COPYING_", two}},
		{`it lacks "k=2/a.csv"`, []string{"_SUCCESS", `{"filenames": ["/lists/k=1/a.csv", "/lists/k=2/a.csv"]}`, "k=1/a.csv", one}},
		{"k:1", []string{"_SUCCESS", `{"filenames": ["/lists/dt=20260630/k=1/a.csv"]}`, "k=1/a.csv", one}},
		// A partition's own markers count too.
		{"k:2", []string{"k=1/_SUCCESS", "rows=1", "k=1/a.csv", one, "k=2/_SUCCESS", "rows=1", "k=2/a.csv", two}},
		{"it has 2 rows, and its sender gave 6", []string{"k=1/_SUCCESS", "rows=5", "k=1/a.csv", one, "k=2/_SUCCESS", "rows=1", "k=2/a.csv", two}},
		{"K:2", []string{"_SUCCESS", "rows=2", "K=1/_SUCCESS", "rows=1", "K=1/a.csv", one, "K=2/a.csv", two}},
		{"that of k=2/a.csv does not", []string{"_SUCCESS", "", "k=1/_SUCCESS", "rows=5", "k=1/a.csv", one, "k=2/a.csv", two}},
		{"k:2", []string{"_SUCCESS", "", "k=1/_MANIFEST", "a.csv", "k=1/a.csv", one, "k=2/a.csv", two}},
		{`it lacks "k=1/b.csv"`, []string{"_SUCCESS", "", "k=1/_MANIFEST", "a.csv\nb.csv\n", "k=1/a.csv", one}},
	} {
		if got := r.asJSON(r.writeTree(fmt.Sprint("case", i), c.files...)); !strings.Contains(got, c.want) {
			t.Errorf("%q gave %s, want %s", c.files, got, c.want)
		}
	}
}

func TestAPartitionNeedsItsTablesMarkerToBeNewer(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	table := r.writeTree("table", "a=1/b=2/part.csv", "phone\n13800000001\n", "_SUCCESS", "")
	if got := r.asJSON(table + "/a=1/b=2"); got != "phone:13800000001,a:1,b:2" {
		t.Errorf("got %s", got)
	}
	check(os.Chtimes(table+"/_SUCCESS", firstDay.AddDate(-9, 0, 0), firstDay.AddDate(-9, 0, 0)))
	if got := r.asJSON(table + "/a=1/b=2"); !strings.Contains(got, "has no _SUCCESS") {
		t.Errorf("an earlier job's marker gave %s", got)
	}
}

func TestAPartThatComesDuringTheAuditIsNoticed(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	folder, options := r.writeTree("list", "_SUCCESS", "", "a.csv", "phone\n13800000001\n"), as("plain", "")
	options.Progress = func(int) { r.write("list/b.csv", "phone\n13800000002\n") }
	if _, err := r.run(folder, options); err == nil || !strings.Contains(err.Error(), "changed while it was read") {
		t.Errorf("got %v", err)
	}
}

func TestAFolderIsAReplayOnlyWithTheSameBytesAndPartitions(t *testing.T) {
	t.Parallel()
	const one, two = "13800000001\n", "13800000002\n"
	r := startRig(t)
	first := r.writeTree("first", "_SUCCESS", "", "k=1/a.csv", "phone\n"+one, "k=2/a.csv", "phone\n"+two)
	must(r.run(first, as("plain", "b")))
	if !must(r.run(first, as("plain", "b"))).Replayed {
		t.Error("the same folder is no replay")
	}
	for folder, want := range map[string]string{
		r.writeTree("moved", "_SUCCESS", "", "k=1/a.csv", "phone\n"+one, "k=3/a.csv", "phone\n"+two): "other content",
		r.writeTree("joined", "_SUCCESS", "", "a.csv", "phone\n"+one+two):                            "the same numbers, but from 2 files and not 1",
	} {
		if _, err := r.run(folder, as("plain", "b")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", folder, err, want)
		}
	}
}

func TestThePathsDateMayHaveHivesEscapes(t *testing.T) {
	t.Parallel()
	if got := stream.PathDate("lists/dt=2026%2F06%2F30/type1=nps"); got != "2026/06/30" {
		t.Errorf("got %s", got)
	}
}

// A sync of part of a list would end the other opt-outs, and part of a lookup's file would pass rows that it lists.
func TestListsAndRuleFilesKeepToTheirFoldersCount(t *testing.T) {
	r := startRig(t)
	partial := list("registry.csv", "phone\n13800138000\n13800138001\n")
	partial.Rows = new(6)
	_, err := r.ImportDND(t.Context(), partial, stream.DNDOptions{Source: "registry", Sync: true})
	wantError(t, err, "it has 2 rows, and its sender gave 6")

	barred := r.writeTree("barred", "part-0.csv", "shop\na\n", "_SUCCESS", "rows=2")
	r.withProfile(func(p *stream.Profile) {
		p.Rules = []rules.Rule{{Tag: "barred", Column: "shop", Lookup: &rules.Lookup{File: barred, Absent: true}}}
	})
	wantError(t, r.CheckProfiles(t.Context()), "it has 1 rows, and its sender gave 2")
}

func TestAnOldDateIsWarnedOf(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	for age, want := range map[int]string{1: "", 28: "only 62 days of its 90-day cool-down"} {
		folder := r.writeTree("dt="+date(-age), "_SUCCESS", "", "a.csv", "phone\n13800000001\n")
		if got := strings.Join(must(r.run(folder, as("plain", ""))).Warnings, ""); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%d days gave %q", age, got)
		}
	}
}

func TestListsAndRuleFilesInRemoteStores(t *testing.T) {
	t.Parallel()
	for name, variable := range map[string]string{"real S3": "SLUICE_TEST_S3_URL", "real HDFS": "SLUICE_TEST_HDFS_URL"} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(variable) == "" {
				t.Skip(variable + " is not set")
			}
			url := os.Getenv(variable) + "/" + rand.Text()
			store, r := must(blob.Open(url)), startRig(t)
			defer store.Close()
			put := func(name, content string) {
				check(store.Put(t.Context(), name, strings.NewReader(content), int64(len(content))))
			}
			part := partFormats["parquet"]
			put("dt=20260630/type1=a%2Fb/000000_0", part("13800000001", "一", false))
			put("dt=20260630/type1=nps/000000_0", part("13800000002", "二", true))
			put("dt=20260630.csv", "phone\n13800000003\n")
			put("regions.csv", regionTable)
			for path, want := range map[string]string{"dt=20260630": "has no _SUCCESS", "dt=20260630.csv": "phone:13800000003", "region": "there is no file there"} {
				if got := r.asJSON(url + "/" + path); !strings.Contains(got, want) {
					t.Errorf("%s gave %s, want %s", path, got, want)
				}
			}
			announced := must(r.Submit(t.Context(), stream.Arrival{Root: url, Name: "dt=20260630/type1=nps", Rows: new(1)}, as("plain", ""), nil).Wait())
			put("dt=20260630/_SUCCESS", "")
			if got := r.asJSON(url + "/dt=20260630/"); announced.OK != 1 || got != "phone:13800000001,name:一,dt:20260630,type1:a/b\nphone:13800000002,name:二,dt:20260630,type1:nps" {
				t.Errorf("the announced partition gave %+v, and the folder %s", announced, got)
			}

			if got := r.asJSON(url + "/dt=20260630/type1=nps"); !strings.HasSuffix(got, "type1:nps") {
				t.Errorf("one partition gave %s", got)
			}

			parts, _, done, err := stream.OpenParts(t.Context(), stream.Arrival{Name: url + "/dt=20260630"}, r.settings.Limits)
			check(err)
			if tally := must(r.ImportDND(t.Context(), stream.List{Name: "opt-outs", Parts: parts}, stream.DNDOptions{})); tally.New != 2 {
				t.Errorf("%+v", tally)
			}
			check(done())

			list, options := r.write("list.csv", asCSV(randomRows(1, 200, 400))), as("regional", "")
			options.DryRun = true
			local := must(r.run(list, options))
			profile := r.settings.Profiles["regional"]
			profile.Region.Table = url + "/regions.csv"
			r.settings.Profiles["regional"], r.settings.Limits.Bytes = profile, 100
			r.configure()
			if got := r.asJSON(url + "/dt=20260630"); !strings.Contains(got, "more than 100 bytes") {
				t.Errorf("a folder above the limit gave %s", got)
			}
			r.settings.Limits = stream.DefaultSettings().Limits
			r.configure()
			if remote := must(r.run(list, options)); remote.RulesVersion != local.RulesVersion || remote.Tags["region"] != local.Tags["region"] || local.Tags["region"] == 0 {
				t.Errorf("the remote region table gave %+v, and the local one %+v", remote, local)
			}
		})
	}
}
