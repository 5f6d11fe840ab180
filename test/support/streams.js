// An object store and a Kafka cluster for the tests of one file, with clients that owe nothing to restage.
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import * as sdk from '@aws-sdk/client-s3';
import { afterAll, beforeAll } from 'vitest';
import { PATIENCE_MS, until } from './project.js';
import { startKafka, startS3 } from './servers.js';

export function useStore() {
  const store = {
    async bucket(objects = {}) {
      const Bucket = `b${randomUUID()}`;
      await until(() => store.client.send(new sdk.CreateBucketCommand({ Bucket }))).toBeTruthy();
      for (const [Key, Body] of Object.entries(objects))
        await until(() => store.client.send(new sdk.PutObjectCommand({ Bucket, Key, Body }))).toBeTruthy();
      return {
        name: Bucket,
        url: (key) => `s3://${Bucket}/${key}`,
        keys: async () =>
          ((await store.client.send(new sdk.ListObjectsV2Command({ Bucket }))).Contents ?? []).map(
            ({ Key }) => Key,
          ),
        text: async (Key) =>
          (await store.client.send(new sdk.GetObjectCommand({ Bucket, Key }))).Body.transformToString(),
      };
    },
  };
  beforeAll(async () => {
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
    // No test may look for credentials beyond this machine.
    process.env.AWS_EC2_METADATA_DISABLED = 'true';
    Object.assign(store, await startS3());
    store.endpoint = `http://127.0.0.1:${store.port}`;
    store.connection = `http://S3RVER:S3RVER@127.0.0.1:${store.port}`;
    const credentials = { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' };
    store.client = new sdk.S3Client({
      endpoint: store.endpoint,
      region: 'us-east-1',
      forcePathStyle: true,
      credentials,
      requestChecksumCalculation: 'WHEN_REQUIRED',
    });
  });
  afterAll(() => store.stop());
  return store;
}

export function useCluster() {
  const cluster = {
    /** Each message is its partition, its time, its value, and perhaps its key and headers. */
    async topic(messages = [], name = `t${randomUUID()}`) {
      const { Producer } = createRequire(import.meta.url)('node-rdkafka');
      const producer = new Producer({ 'metadata.broker.list': cluster.address, log_level: 0, dr_cb: true });
      await promisify(producer.connect).call(producer, {
        topic: name,
        allTopics: false,
        timeout: PATIENCE_MS,
      });
      producer.setPollInterval(5);
      for (const [partition, time, value, key, headers] of messages)
        producer.produce(
          name,
          partition,
          value === null ? null : Buffer.from(value),
          key,
          Date.parse(time),
          undefined,
          headers,
        );
      await promisify(producer.flush).call(producer, PATIENCE_MS);
      await promisify(producer.disconnect).call(producer);
      return name;
    },
  };
  beforeAll(async () => void Object.assign(cluster, await startKafka()));
  afterAll(() => cluster.stop());
  return cluster;
}
