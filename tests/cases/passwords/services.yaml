# More configuration in real syntaxes, each with an invented password, written by a model without sight of the rule.
- file: grafana.ini
  password: 'dashboards2023'
  text: |
    [server]
    root_url = https://grafana.example.com
    [database]
    type = postgres
    host = pg.example.com:5432
    name = grafana
    user = grafana
    password = dashboards2023
    ssl_mode = require
- file: telegraf.conf
  password: 'vT7qLx92MbRe4kZw'
  text: |
    [agent]
      interval = "15s"
    [[inputs.cpu]]
      percpu = false
    [[outputs.influxdb]]
      urls = ["http://influx.example.com:8086"]
      database = "nodes"
      username = "telegraf"
      password = "vT7qLx92MbRe4kZw"
- file: prometheus.yml
  password: 'quiet-otter-lantern'
  text: |
    global:
      scrape_interval: 30s
    remote_write:
      - url: https://metrics.example.com/api/v1/push
        basic_auth:
          username: cluster-eu1
          password: quiet-otter-lantern
- file: zabbix_server.conf
  password: 'Z4bb1xM0n!'
  text: |
    LogType=console
    DBHost=mysql.example.com
    DBName=zabbix
    DBUser=zabbix
    DBPassword=Z4bb1xM0n!
    StartPollers=20
    CacheSize=256M
- file: snmpd.conf
  password: 'rackwatch77'
  text: |
    agentaddress udp:161
    sysLocation Hall B, row 4
    sysContact noc@example.com
    createUser poller SHA "rackwatch77" AES
    rouser poller priv
- file: sasl_passwd
  password: 'hqzvnkewrtaplmcd'
  text: |
    # Outbound relay for Postfix.
    # The entrypoint runs postmap on this file.
    [smtp.example.com]:587 notifications@example.com:hqzvnkewrtaplmcd
- file: msmtprc
  password: 'Postbote#418'
  text: |
    defaults
    auth on
    tls on
    account default
    host mail.example.com
    port 587
    from reports@example.com
    user reports
    password "Postbote#418"
- file: dovecot-sql.conf.ext
  password: 'm41lb0xes'
  text: |
    driver = mysql
    connect = host=db.example.com dbname=vmail user=dovecot password=m41lb0xes
    default_pass_scheme = SHA512-CRYPT
    iterate_query = SELECT email AS user FROM mailboxes
- file: ipsec.secrets
  password: 'f3Kd8sWq1ZpN6yHc0RbX5uJm9AeT2gVo'
  text: |
    # Tunnel to the warehouse
    # local id, remote id
    @gw.example.com @warehouse.example.com : PSK "f3Kd8sWq1ZpN6yHc0RbX5uJm9AeT2gVo"
- file: slapd.conf
  password: 'marzipan'
  text: |
    include   /etc/ldap/schema/core.schema
    include   /etc/ldap/schema/cosine.schema
    database  mdb
    suffix    "dc=example,dc=com"
    rootdn    "cn=manager,dc=example,dc=com"
    rootpw    marzipan
    directory /var/lib/ldap
    index     objectClass eq
- file: sssd.conf
  password: 'L00kup-0nly'
  text: |
    [sssd]
    services = nss, pam
    domains = example.com

    [domain/example.com]
    id_provider = ldap
    ldap_uri = ldaps://ldap.example.com
    ldap_search_base = dc=example,dc=com
    ldap_default_bind_dn = uid=sssd,ou=services,dc=example,dc=com
    ldap_default_authtok = L00kup-0nly
- file: restic-backup.sh
  password: 'pebble-harbor-violin-frost'
  text: |
    #!/bin/sh
    set -eu
    export RESTIC_REPOSITORY=rest:https://backup.example.com/wiki
    export RESTIC_PASSWORD='pebble-harbor-violin-frost'
    restic backup /data --tag nightly
    restic forget --keep-daily 7 --keep-weekly 4 --prune
- file: bacula-fd.conf
  password: 'Yk3+u9QeLr0/WcZ7tHn2xBd5sMoA1jFv'
  text: |
    Director {
      Name = central-dir
      Password = "Yk3+u9QeLr0/WcZ7tHn2xBd5sMoA1jFv"
    }
    FileDaemon {
      Name = files01-fd
      FDport = 9102
      WorkingDirectory = /var/lib/bacula
    }
- file: crontab
  password: 'Reindex2022'
  text: |
    SHELL=/bin/sh
    MAILTO=ops@example.com
    */10 * * * * /usr/local/bin/rotate-exports
    15 2 * * * curl -fsS -u scheduler:Reindex2022 -X POST https://catalog.example.com/admin/reindex
- file: config.toml
  password: '8c1f5e07b94d2a63e0d7c48f19ab35e2'
  text: |
    concurrent = 6
    [[runners]]
      name = "k8s-builds"
      url = "https://gitlab.example.com"
      executor = "kubernetes"
      [runners.cache]
        Type = "s3"
        [runners.cache.s3]
          ServerAddress = "minio.example.com"
          BucketName = "runner-cache"
          AccessKey = "runner"
          SecretKey = "8c1f5e07b94d2a63e0d7c48f19ab35e2"
- file: basic-security.groovy
  password: 'Butl3r@Work'
  text: |
    import jenkins.model.Jenkins
    import hudson.security.HudsonPrivateSecurityRealm

    def realm = new HudsonPrivateSecurityRealm(false)
    realm.createAccount('admin', 'Butl3r@Work')
    Jenkins.get().setSecurityRealm(realm)
    Jenkins.get().save()
- file: database.yml
  password: 'xR4nB8wPz2Ge'
  text: |
    production:
      adapter: postgresql
      encoding: unicode
      host: pg.example.com
      database: bookings_production
      pool: <%= ENV.fetch("RAILS_MAX_THREADS", 5) %>
      username: bookings
      password: xR4nB8wPz2Ge
- file: laravel.env
  password: 'shopfront_91'
  text: |
    APP_NAME=Storefront
    APP_ENV=production
    APP_URL=https://shop.example.com
    DB_CONNECTION=mysql
    DB_HOST=mysql.example.com
    DB_DATABASE=storefront
    DB_USERNAME=storefront
    DB_PASSWORD=shopfront_91
    QUEUE_CONNECTION=database
- file: runtime.exs
  password: 'Jw6tUe0aKs3DqN7y'
  text: |
    import Config

    config :ledger, Ledger.Repo,
      hostname: "pg.example.com",
      database: "ledger_prod",
      username: "ledger",
      password: "Jw6tUe0aKs3DqN7y",
      pool_size: 15
- file: celeryconfig.py
  password: 'carrot-queue-7'
  text: |
    broker_url = "amqp://worker:carrot-queue-7@mq.example.com:5672/jobs"
    result_backend = "rpc://"
    task_acks_late = True
    worker_prefetch_multiplier = 1
    timezone = "Europe/Lisbon"
- file: config.production.json
  password: 'b7$Nq!2vLe^8'
  text: |
    {
      "url": "https://blog.example.com",
      "server": { "host": "0.0.0.0", "port": 2368 },
      "mail": {
        "transport": "SMTP",
        "options": {
          "host": "smtp.example.com",
          "port": 587,
          "auth": { "user": "blog@example.com", "pass": "b7$Nq!2vLe^8" }
        }
      }
    }
- file: tomcat-users.xml
  password: 'd3pl0yW4rs'
  text: |
    <?xml version="1.0" encoding="UTF-8"?>
    <tomcat-users>
      <role rolename="manager-script"/>
      <user username="deployer" password="d3pl0yW4rs" roles="manager-script"/>
    </tomcat-users>
- file: mosquitto.conf
  password: 'greenhouse42'
  text: |
    listener 1883
    persistence true
    persistence_location /mosquitto/data/

    connection to-central
    address mqtt.example.com:1883
    topic sensors/# out 1
    remote_username site-12
    remote_password greenhouse42
- file: nats.conf
  password: 'pG5cVz1HoXs8LmE3rTk7'
  text: |
    port: 4222
    http_port: 8222
    jetstream { store_dir: /data }
    authorization {
      users = [
        { user: orders, password: pG5cVz1HoXs8LmE3rTk7 }
      ]
    }
- file: squid.conf
  password: 'Outbound19'
  text: |
    http_port 3128
    acl pods src 10.42.0.0/16
    http_access allow pods
    http_access deny all
    cache_peer proxy.example.com parent 8080 0 no-query default login=svc-egress:Outbound19
    never_direct allow all
- file: keepalived.conf
  password: 'fl0atIP8'
  text: |
    vrrp_instance ingress {
        state BACKUP
        interface eth0
        virtual_router_id 61
        authentication {
            auth_type PASS
            auth_pass fl0atIP8
        }
        virtual_ipaddress {
            192.0.2.40/24
        }
    }
- file: clickhouse-users.xml
  password: 'Aq9zT4mKe7Ub'
  text: |
    <clickhouse>
      <users>
        <analytics>
          <password>Aq9zT4mKe7Ub</password>
          <networks><ip>10.0.0.0/8</ip></networks>
          <profile>readonly</profile>
          <quota>default</quota>
        </analytics>
      </users>
    </clickhouse>
- file: mongo-init.js
  password: 'tangerine'
  text: |
    db = db.getSiblingDB('inventory');
    db.createUser({
      user: 'inventory',
      pwd: 'tangerine',
      roles: [{ role: 'readWrite', db: 'inventory' }]
    });
    db.items.createIndex({ sku: 1 }, { unique: true });
- file: postgresql.auto.conf
  password: 'e41b9d70c25f8a36'
  text: |
    hot_standby = 'on'
    primary_conninfo = 'host=pg-0.example.com port=5432 user=replicator password=e41b9d70c25f8a36 application_name=standby1'
    primary_slot_name = 'standby1'
    recovery_target_timeline = 'latest'
- file: proxysql.cnf
  password: 'Pr0xyM0nit0r'
  text: |
    datadir="/var/lib/proxysql"
    mysql_variables=
    {
        threads=4
        interfaces="0.0.0.0:6033"
        monitor_username="monitor"
        monitor_password="Pr0xyM0nit0r"
    }
    mysql_servers=( { address="mysql-0.example.com", port=3306, hostgroup=10 } )
- file: kibana.yml
  password: 'uE2-s*Wn7fQ=4hLcy0Rd'
  text: |
    server.host: "0.0.0.0"
    server.publicBaseUrl: https://kibana.example.com
    elasticsearch.hosts: ["https://es.example.com:9200"]
    elasticsearch.username: kibana_system
    elasticsearch.password: "uE2-s*Wn7fQ=4hLcy0Rd"
    elasticsearch.ssl.verificationMode: certificate
- file: clients.conf
  password: 'Campus-Wifi-2021'
  text: |
    client wlan-controller {
        ipaddr = 198.51.100.12
        secret = Campus-Wifi-2021
        shortname = wlc1
        nas_type = other
    }
- file: turnserver.conf
  password: '5d0a7c93e1b64f28a9c3d57e08f1b2a46c9e3d71f05b8a2c4e6d19b7f3a0c852'
  text: |
    listening-port=3478
    realm=turn.example.com
    fingerprint
    use-auth-secret
    static-auth-secret=5d0a7c93e1b64f28a9c3d57e08f1b2a46c9e3d71f05b8a2c4e6d19b7f3a0c852
    min-port=49160
    max-port=49260
- file: gitlab.rb
  password: 'Tanuki!Mail5'
  text: |
    external_url 'https://git.example.com'
    gitlab_rails['smtp_enable'] = true
    gitlab_rails['smtp_address'] = "smtp.example.com"
    gitlab_rails['smtp_port'] = 587
    gitlab_rails['smtp_user_name'] = "git@example.com"
    gitlab_rails['smtp_password'] = "Tanuki!Mail5"
    gitlab_rails['smtp_authentication'] = "login"
- file: config.inc.php
  password: 'ohX4aeph9Quo'
  text: |
    <?php
    $i = 1;
    $cfg['Servers'][$i]['host'] = 'mariadb.example.com';
    $cfg['Servers'][$i]['auth_type'] = 'cookie';
    $cfg['Servers'][$i]['pmadb'] = 'phpmyadmin';
    $cfg['Servers'][$i]['controluser'] = 'pma';
    $cfg['Servers'][$i]['controlpass'] = 'ohX4aeph9Quo';
- file: create-buckets.sh
  password: 'bucket-keeper-blue'
  text: |
    #!/bin/sh
    until mc alias set store https://minio.example.com storeadmin bucket-keeper-blue; do
      sleep 3
    done
    mc mb --ignore-existing store/uploads
    mc version enable store/uploads
- file: pip.conf
  password: 'N8dk2Rv6Yt1sCb'
  text: |
    [global]
    index-url = https://ci-reader:N8dk2Rv6Yt1sCb@nexus.example.com/repository/pypi/simple
    timeout = 60
    disable-pip-version-check = true
- file: datasource.cli
  password: 'Claims$2020'
  text: |
    embed-server --server-config=standalone.xml
    data-source add --name=ClaimsDS --jndi-name=java:/jdbc/ClaimsDS \
      --driver-name=oracle --connection-url=jdbc:oracle:thin:@//ora.example.com:1521/CLAIMS \
      --user-name=claims_app --password=Claims$2020 --max-pool-size=30
    stop-embedded-server
- file: pjsip.conf
  password: '7Gm2xw9Fpa'
  text: |
    [carrier-auth]
    type=auth
    auth_type=userpass
    username=trunk4410
    password=7Gm2xw9Fpa

    [carrier]
    type=registration
    outbound_auth=carrier-auth
    server_uri=sip:sip.example.com
    client_uri=sip:trunk4410@sip.example.com
- file: monitrc
  password: 'nightingale'
  text: |
    set daemon 60
    set httpd port 2812
        use address 0.0.0.0
        allow operator:nightingale
    check host portal with address portal.example.com
        if failed port 443 protocol https then alert
