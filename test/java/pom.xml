<?xml version="1.0" encoding="UTF-8"?>
<!-- Apache Kafka's broker and client, Connect's JSON converter, and Debezium, for the slow tests. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rowfan</groupId>
  <artifactId>tests</artifactId>
  <version>1</version>

  <properties>
    <debezium>3.6.1.Final</debezium>
  </properties>

  <!-- Debezium's own pom names a further repository. Everything is to come from Maven Central. -->
  <repositories>
    <repository>
      <id>confluent</id>
      <url>file:unused</url>
      <releases><enabled>false</enabled></releases>
      <snapshots><enabled>false</enabled></snapshots>
    </repository>
  </repositories>

  <dependencies>
    <!-- The version that Debezium is built with. -->
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.3.0</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-embedded</artifactId>
      <version>${debezium}</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-mysql</artifactId>
      <version>${debezium}</version>
    </dependency>
  </dependencies>
</project>
