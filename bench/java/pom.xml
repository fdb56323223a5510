<?xml version="1.0" encoding="UTF-8"?>
<!-- The Java programs that the benchmark compares rowfan with. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rowfan</groupId>
  <artifactId>peers</artifactId>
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
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-embedded</artifactId>
      <version>${debezium}</version>
    </dependency>
    <!-- It brings mysql-binlog-connector-java and Jackson, at the versions that Debezium itself uses. -->
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-mysql</artifactId>
      <version>${debezium}</version>
    </dependency>
  </dependencies>
</project>
