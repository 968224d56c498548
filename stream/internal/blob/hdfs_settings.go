package blob

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

func openHDFS(host, root string) (*hadoop, error) {
	conf, err := hadoopConf()
	if err != nil {
		return nil, fmt.Errorf("cannot read Hadoop's settings: %s. Check HADOOP_CONF_DIR", err.Error())
	}
	options := hdfs.ClientOptionsFromConf(conf)
	if options.Addresses, err = nameNodes(conf, host); err != nil {
		return nil, err
	}
	options.User = os.Getenv("HADOOP_USER_NAME")
	switch {
	case options.KerberosClient != nil && options.KerberosServicePrincipleName == "":
		return nil, errors.New("HDFS is set to Kerberos, but hdfs-site.xml has no dfs.namenode.kerberos.principal: add it")
	case options.KerberosClient == nil && options.User == "":
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("there is no user name for HDFS: %s. Set HADOOP_USER_NAME", err.Error())
		}
		options.User = current.Username
	}
	return &hadoop{&hdfsPool{options: options}, "/" + root}, nil
}

// hadoopConf refuses a HADOOP_CONF_DIR with no settings in it. The library would go on to those of another cluster.
func hadoopConf() (hadoopconf.HadoopConf, error) {
	folder := os.Getenv("HADOOP_CONF_DIR")
	if folder == "" {
		return hadoopconf.LoadFromEnvironment()
	}
	conf, err := hadoopconf.Load(folder)
	if err == nil && conf == nil {
		err = fmt.Errorf("%s has no core-site.xml and no hdfs-site.xml", folder)
	}
	return conf, err
}

// nameNodes returns the addresses for the host of a URL: a name service, one name node, or "" for fs.defaultFS.
func nameNodes(conf hadoopconf.HadoopConf, host string) ([]string, error) {
	hosts := conf.NamenodesForNameservice(host)
	switch {
	case host == "":
		hosts = conf.Namenodes()
	case hosts == nil:
		hosts = []string{host}
	}
	if len(hosts) == 0 {
		return nil, errors.New("the store's URL names no name node, and neither does fs.defaultFS. Write hdfs://namenode/path, or set HADOOP_CONF_DIR")
	}
	for i, host := range hosts {
		address, err := url.Parse("hdfs://" + strings.TrimSpace(host))
		if err != nil || address.Hostname() == "" {
			return nil, errors.New("a name node's address must be a host or host:port. For several, use a name service of hdfs-site.xml")
		}
		hosts[i] = net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "8020"))
	}
	return hosts, nil
}

// kerberosLogin takes the ticket that kinit left.
func kerberosLogin() (login *client.Client, err error) {
	settings, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, fmt.Errorf("cannot read the Kerberos settings: %w. Check KRB5_CONFIG", err)
	}
	file := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())), "FILE:")
	noTicket := fmt.Errorf("there is no valid Kerberos ticket in %s. Run kinit, with KRB5CCNAME set to a file", file)
	defer func() {
		if recover() != nil { // the library panics on a file that is cut short
			login, err = nil, noTicket
		}
	}()
	cache, err := credentials.LoadCCache(file)
	if err != nil {
		return nil, noTicket
	}
	if login, err = client.NewFromCCache(cache, settings, client.DisablePAFXFAST(true)); err != nil || login.AffirmLogin() != nil {
		return nil, noTicket
	}
	return login, nil
}
