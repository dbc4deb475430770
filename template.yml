AWSTemplateFormatVersion: "2010-09-09"
Description: rekey's two DynamoDB tables, and the permissions that its jobs need

Parameters:
  IDsTableName:
    Type: String
    Default: LegacyIDsTable
  IDsTableIsSeeded:
    Description: Whether an import from S3 makes the table of IDs, so that this stack must not
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
  OrdersTableName:
    Type: String
    Default: OrdersTable
  # No bucket can be called "-", so by default the policy opens none.
  InputBucket:
    Description: The name of a bucket that jobs may read, or - for none
    Type: String
    Default: "-"
    AllowedPattern: "[a-z0-9.-]+"
  OutputBucket:
    Description: The name of a bucket that jobs may read and write, or - for none
    Type: String
    Default: "-"
    AllowedPattern: "[a-z0-9.-]+"

Conditions:
  Seeded: !Equals [!Ref IDsTableIsSeeded, "true"]
  NotSeeded: !Equals [!Ref IDsTableIsSeeded, "false"]

Resources:
  # The mappings are random and cannot be computed again, so the table outlives the stack.
  LegacyIDsTable:
    Type: AWS::DynamoDB::Table
    Condition: NotSeeded
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Ref IDsTableName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: old_id, AttributeType: S}
      KeySchema:
        - {AttributeName: old_id, KeyType: HASH}
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true

  OrdersTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Ref OrdersTableName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true

  JobPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets rekey map IDs and load orders
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: MapIDs
            Effect: Allow
            Action:
              - dynamodb:DescribeTable
              - dynamodb:DescribeContinuousBackups
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:PutItem
              - dynamodb:Scan
            Resource: !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${IDsTableName}"
          # A transaction needs the permission of each action in it. Replacing an order whose
          # time has changed deletes the item under its old key.
          - Sid: LoadOrders
            Effect: Allow
            Action:
              - dynamodb:DescribeTable
              - dynamodb:DescribeContinuousBackups
              - dynamodb:GetItem
              - dynamodb:Query
              - dynamodb:Scan
              - dynamodb:PutItem
              - dynamodb:UpdateItem
              - dynamodb:DeleteItem
            Resource: !GetAtt OrdersTable.Arn
          - Sid: ReadInputs
            Effect: Allow
            Action:
              - s3:GetObject
              - s3:ListBucket
            Resource:
              - !Sub "arn:${AWS::Partition}:s3:::${InputBucket}"
              - !Sub "arn:${AWS::Partition}:s3:::${InputBucket}/*"
          # verify and --resume read the outputs.
          - Sid: WriteOutputs
            Effect: Allow
            Action:
              - s3:GetObject
              - s3:ListBucket
              - s3:PutObject
              - s3:AbortMultipartUpload
            Resource:
              - !Sub "arn:${AWS::Partition}:s3:::${OutputBucket}"
              - !Sub "arn:${AWS::Partition}:s3:::${OutputBucket}/*"

  # These actions can also turn the protections off, so no job should have them.
  SeedingPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: Seeded
    Properties:
      Description: With the job's policy, lets rekey init protect the seeded table
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ProtectIDs
            Effect: Allow
            Action:
              - dynamodb:UpdateTable
              - dynamodb:UpdateContinuousBackups
            Resource: !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${IDsTableName}"

Outputs:
  Store:
    Description: The value for REKEY_STORE
    Value: !Sub "dynamodb://${IDsTableName}"
  OrdersTable:
    Description: The value for --table
    Value: !Ref OrdersTable
  JobPolicy:
    Description: The policy to attach to the role that runs rekey
    Value: !Ref JobPolicy
  SeedingPolicy:
    Condition: Seeded
    Description: The policy to attach as well, only while rekey init runs
    Value: !Ref SeedingPolicy
