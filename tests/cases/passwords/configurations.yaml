# Configuration in real syntaxes, each with an invented password. `file` is the key of its ConfigMap.
- file: folded.yaml
  password: marmalade
  text: |
    database:
      password: >-
        marmalade
- file: literal.yaml
  password: quiet harbour lamp
  text: |
    smtp:
      password: |
        quiet harbour lamp
      port: 25
- file: init.sql
  password: gooseberry
  text: |
    CREATE USER app WITH PASSWORD 'gooseberry';
- file: grants.sql
  password: pennywhistle
  text: |
    create user 'shop'@'%' identified by 'pennywhistle';
- file: wp-config.php
  password: tangerine
  text: |
    <?php
    define('DB_USER', 'blog');
    define( 'DB_PASSWORD', 'tangerine' );
- file: fluent-bit.conf
  password: drawbridge
  text: |
    [OUTPUT]
        Name        es
        HTTP_User   fluent
        HTTP_Passwd drawbridge
- file: fluent.conf
  password: candlewick
  text: |
    <match **>
      @type elasticsearch
      user fluent
      password candlewick
    </match>
- file: logstash.conf
  password: thimbleful
  text: |
    output { elasticsearch { user => "logstash" password => "thimbleful" } }
- file: beans.xml
  password: wheelbarrow
  text: |
    <bean id="pool">
      <property name="username" value="shop"/>
      <property name="password" value="wheelbarrow"/>
    </bean>
- file: appsettings.json
  password: nutcracker
  text: |
    {"ConnectionStrings": {"Shop": "Server=db;Database=shop;Uid=sa;Pwd=nutcracker;"}}
- file: core-site.xml
  password: lamplighter
  text: |
    <property>
      <name>fs.s3a.secret.key</name>
      <value>lamplighter</value>
    </property>
- file: settings.xml
  password: porcupine
  text: |
    <server><id>releases</id><password><![CDATA[porcupine]]></password></server>
- file: application.properties
  password: buttercup
  text: |
    spring.datasource.username=shop
    spring.datasource.password=${DB_PASSWORD:buttercup}
- file: redis.conf
  password: hedgerow
  text: |
    port 6379
    requirepass hedgerow
- file: users.acl
  password: windowsill
  text: |
    user worker on >windowsill ~jobs:* +@all
- file: netrc
  password: saltmarsh
  text: |
    machine git.example.com login deploy password saltmarsh
- file: databases
  password: cobblestone
  text: |
    db.example.com:5432:shop:app:cobblestone
- file: userlist.txt
  password: dragonfly
  text: |
    "app" "dragonfly"
- file: haproxy.cfg
  password: gingerbread
  text: |
    userlist admins
      user root insecure-password gingerbread
- file: rabbitmq.config
  password: moonflower
  text: |
    [{rabbit, [{default_user, <<"shop">>}, {default_pass, <<"moonflower">>}]}].
- file: jaas.conf
  password: starboard
  text: |
    KafkaClient {
      org.apache.kafka.common.security.plain.PlainLoginModule required username="shop" password="starboard";
    };
- file: settings.py
  password: waterwheel
  text: |
    DATABASES = {"default": {"USER": "shop", "PASSWORD": os.getenv("DB_PASSWORD", "waterwheel")}}
- file: start.sh
  password: kingfisher
  text: |
    #!/bin/sh
    until mysqladmin ping -h db -u root -pkingfisher; do sleep 1; done
- file: nginx.conf
  password: c2hvcDpibGFja2JpcmQ=
  text: |
    location / {
      proxy_set_header Authorization "Basic c2hvcDpibGFja2JpcmQ=";
    }
- file: main.tf
  password: honeycomb
  text: |
    provider "postgresql" {
      password = <<EOT
    honeycomb
    EOT
    }
- file: alertmanager.yml
  password: snapdragon
  text: |
    receivers:
      - name: page
        pagerduty_configs:
          - routing_key: snapdragon
- file: accounts.ini
  password: paperweight
  text: |
    [passwords]
    alice = paperweight
- file: pod.yaml
  password: evergreen
  text: |
    env:
      - name: DB_PASS
        value: evergreen
- file: htusers
  password: $apr1$Vq3kPz1w$0mQm7uTg5Yb2xLrJc9hNe.
  text: |
    alice:$apr1$Vq3kPz1w$0mQm7uTg5Yb2xLrJc9hNe.
- file: hooks.toml
  password: Jq7vX2mK9pLw4RtZ8nBc
  text: |
    notify = ["https://chat.example.com/in/Jq7vX2mK9pLw4RtZ8nBc"]
